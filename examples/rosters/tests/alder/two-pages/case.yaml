# The vendor's form, a grid of two pages that are turned by postback, and a page for each made-up person.
date: 2026-03-02
pages:
  - url: /
    file: pages/search.html
  - url: /roster.aspx
    form: {go: Search}
    file: pages/results-1.html
  - url: /roster.aspx
    form: {__EVENTARGUMENT: Page$2}
    file: pages/results-2.html
  - url: /person.aspx?id=1
    file: pages/person-1.html
  - url: /person.aspx?id=2
    file: pages/person-2.html
