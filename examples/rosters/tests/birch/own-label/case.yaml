# Birch shares its vendor's lists with Alder, and has its own label for the booking's number.
date: 2026-03-02
partial: true
pages:
  - url: /
    file: ../../alder/two-pages/pages/search.html
  - url: /roster.aspx
    form: {go: Search}
    file: ../../alder/two-pages/pages/results-1.html
  - url: /person.aspx?id=1
    file: pages/person.html
