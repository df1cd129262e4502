# Licences from a public register, with the inspections and sanctions on each.

entities:
  licence:
    fields:
      number: {type: id, required: true}
      business: text
      holder: {type: name, private: true}
      kind: text
      address: text
      status: LicenceStatus
      issued: date
      expires: {type: date, tense: future, not_before: issued}
      fee: money
    keys: [number]
    children: {inspection: many, sanction: many}
    closed_when: {status: [EXPIRED, REVOKED, SURRENDERED]}
    gone: {status: UNLISTED}

  inspection:
    fields:
      inspection_id: id
      date: date
      result: InspectionResult
      score: number
      notes: text
    keys: [inspection_id, date]

  sanction:
    repeats: true
    fields:
      case_number: id
      date: date
      description: text
      fine: money
      suspension: duration
    keys: [case_number, [date, description]]

enums:
  LicenceStatus:
    ACTIVE: [Current, Valid, Issued]
    PENDING: [Applied, In review]
    SUSPENDED:
    EXPIRED: [Lapsed]
    REVOKED: [Cancelled, Canceled]
    SURRENDERED:
    UNLISTED:
  InspectionResult:
    PASS: [Passed, Satisfactory]
    CONDITIONAL: [Conditional pass, Pass with conditions]
    FAIL: [Failed, Unsatisfactory]
