# The API's answers for one made-up person.
date: 2026-03-02
pages:
  - url: /
    file: pages/start.html
  - url: /api/k1/people?start=0&limit=50
    file: pages/people.json
  - url: /api/k1/person?booking=26-88
    file: pages/person.json
  - url: /api/k1/charges
    form: {booking: 26-88}
    file: pages/charges.json
