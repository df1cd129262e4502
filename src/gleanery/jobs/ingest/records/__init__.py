"""The conversion, matching and storage of records, with their history."""
