# A case written by hand, with made-up people. One of them has a row for each of two charges.
date: 2026-03-02
partial: true  # the searches for the other letters are skipped
pages:
  - url: /
    file: pages/search.html
  - url: /search
    form: {last: Q}
    file: pages/results.html
