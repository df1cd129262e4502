# What a record is. Rename and add fields to suit your register.

entities:
  ${entity}:
    fields:
      number: {type: id, required: true}  # a record without it is rejected
      holder: {type: name, private: true}  # an export can leave private fields out
      description: text
      status: Status  # the enum below
      issued: date
      fee: money  # other types are int, number, bool and duration
    keys: [number]  # what tells one record from another, night after night
    gone: {status: UNLISTED}  # set when a complete night no longer shows the record

enums:
  Status:  # each member, with the other words that sites have for it
    ACTIVE: [Current, Issued]
    EXPIRED: [Lapsed]
    UNLISTED:
