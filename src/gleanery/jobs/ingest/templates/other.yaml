
pages:
  start:
    url: https://county.example/register  # a web page, a CSV file, a spreadsheet or a PDF
    expect: {rows: ${heading}}  # or else the page counts as failed
    next: //a[normalize-space() = 'Next']
    record:
      each: {rows: ${heading}}
      # Each field of the schema, with the heading that the site gives it:
${fields}
