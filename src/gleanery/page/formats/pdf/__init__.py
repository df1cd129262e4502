"""PDFs, read as tables and as lines of text. The only importer of PDFium."""
