"""Reading JSON, XML, CSV, spreadsheets and PDFs as trees."""
