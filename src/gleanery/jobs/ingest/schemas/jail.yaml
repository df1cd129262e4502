# People in a jail, with their bookings, charges, holds, bonds and sentences.

entities:
  person:
    fields:
      person_id: {type: id, private: true}
      full_name: {type: name, private: true, parts: [surname, given_names, middle_names]}
      surname: {private: true}
      given_names: {private: true}
      middle_names: {private: true}
      birthdate: {type: date, private: true, tense: past, from_age: age}
      age: {type: int, private: true}
      gender: {type: Gender, identifies: true}
      race: Race
      ethnicity: Ethnicity
      place_of_residence: {private: true}
    # A name alone is no key, since namesakes would become one person.
    keys:
      - person_id
      - booking/booking_id
      - [full_name, birthdate]
      - [full_name, booking/admission_date]
    children: {booking: many}

  booking:
    required: true
    fields:
      booking_id: id
      admission_date: {type: date, default: today}
      admission_reason: AdmissionReason
      projected_release_date: {type: date, tense: future}
      release_date: {type: date, not_before: admission_date}
      release_reason: ReleaseReason
      custody_status: {type: CustodyStatus, default: UNKNOWN_FOUND_IN_SOURCE}
      facility: text
      classification: Classification
      total_bond_amount: money
    keys: [booking_id, admission_date]
    children: {arrest: one, charge: many, hold: many}
    closed_when: {release_date: filled, custody_status: RELEASED}
    gone: {release_date: today, custody_status: INFERRED_RELEASE}

  arrest:
    fields:
      arrest_id: id
      arrest_date: date
      location: {private: true}
      officer_name: text
      officer_id: id
      agency: text
    keys: [arrest_id]

  charge:
    repeats: true
    fields:
      charge_id: id
      offense_date: date
      statute: text
      name: text
      attempted: bool
      degree: ChargeDegree
      charge_class: ChargeClass
      level: text
      fee_dollars: money
      charging_entity: text
      status: {type: ChargeStatus, default: UNKNOWN_FOUND_IN_SOURCE}
      number_of_counts: int
      court_type: CourtType
      case_number: id
      next_court_date: date
      judge_name: text
      charge_notes: text
    keys: [charge_id, [case_number, name], name, statute]
    children: {bond: one, sentence: one}
    closed_when: {status: [ACQUITTED, COMPLETED_SENTENCE, DROPPED]}
    gone: {status: INFERRED_DROPPED}
    gone_with_parent: {status: UNKNOWN_REMOVED_FROM_SOURCE}

  hold:
    fields:
      hold_id: id
      jurisdiction_name: text
      status: {type: HoldStatus, default: UNKNOWN_FOUND_IN_SOURCE}
    keys: [hold_id, jurisdiction_name]
    closed_when: {status: INACTIVE}
    gone: {status: INFERRED_DROPPED}
    gone_with_parent: {status: UNKNOWN_REMOVED_FROM_SOURCE}

  bond:
    fields:
      bond_id: id
      amount: money
      bond_type: BondType
      status: {type: BondStatus, default: UNKNOWN_FOUND_IN_SOURCE}
      bond_agent: text
    keys: [bond_id]
    closed_when: {status: [POSTED, REVOKED]}
    gone: {status: UNKNOWN_REMOVED_FROM_SOURCE}

  sentence:
    fields:
      sentence_id: id
      min_length: duration
      max_length: duration
      is_life: bool
      is_probation: bool
      is_suspended: bool
      fine_dollars: money
      parole_possible: bool
      post_release_supervision_length: duration
      sentencing_region: text
      status: {type: SentenceStatus, default: UNKNOWN_FOUND_IN_SOURCE}
    keys: [sentence_id]
    closed_when: {status: [COMMUTED, COMPLETED]}
    gone: {status: UNKNOWN_REMOVED_FROM_SOURCE}

# These run after a vendor's rules and a region's.
rules:
  # Many sites have one column for race and ethnicity.
  - in: person
    when: {selector: "race[not(../ethnicity)]", is: Ethnicity, when: "not(matches(race, '^(u|unk|unknown|n)$'))"}
    set: {ethnicity: race, race: null}
  # Words where an amount would stand.
  - in: bond
    when: {selector: amount, is: BondType}
    set: {bond_type: [bond_type, amount], amount: null}
  - in: bond
    when: {selector: amount, is: BondStatus}
    set: {status: [status, amount], amount: null}
  - in: charge
    when: "not(charge_class) and matches(name, '\\b(felony|misdemeanor|infraction)\\b')"
    set: {charge_class: {selector: name, regex: {source: '\b(felony|misdemeanor|infraction)\b', flags: i}}}

# Each member also answers to its own name. EXTERNAL_UNKNOWN means that the site says it does not know.
enums:
  Gender:
    FEMALE: [F, Woman]
    MALE: [M, Man]
    OTHER: [X, Non-binary]
    TRANS_FEMALE: [Transgender female]
    TRANS_MALE: [Transgender male]
    EXTERNAL_UNKNOWN: &unknown [U, Unk, Unknown, Not specified]
  Race:
    AMERICAN_INDIAN_ALASKAN_NATIVE: [I, American Indian, Alaskan Native, Native American, American Indian or Alaska Native]
    ASIAN: [A]
    BLACK: [B, African American, Black or African American]
    NATIVE_HAWAIIAN_PACIFIC_ISLANDER: [P, Pacific Islander, Native Hawaiian]
    OTHER: [O]
    WHITE: [W, Caucasian]
    EXTERNAL_UNKNOWN: *unknown
  Ethnicity:
    HISPANIC: [H, Latino, Latina, Hispanic or Latino]
    NOT_HISPANIC: [N, Non-Hispanic, Not Hispanic or Latino]
    EXTERNAL_UNKNOWN: *unknown
  AdmissionReason:
    ESCAPE:
    NEW_COMMITMENT: [New charge, New arrest]
    PAROLE_VIOLATION:
    PROBATION_VIOLATION:
    TRANSFER:
  Classification:
    HIGH:
    LOW:
    MAXIMUM: [Max]
    MEDIUM: [Med]
    MINIMUM: [Min]
    WORK_RELEASE:
    EXTERNAL_UNKNOWN: *unknown
  CustodyStatus:
    ESCAPED:
    HELD_ELSEWHERE: [Housed elsewhere]
    IN_CUSTODY: [In, In jail, Active, Current]
    RELEASED: [Out of custody, Discharged]
    INFERRED_RELEASE:
    UNKNOWN_FOUND_IN_SOURCE:
    UNKNOWN_REMOVED_FROM_SOURCE:
  ReleaseReason:
    ACQUITTAL: [Acquitted, Not guilty]
    BOND: [Bail, Bonded out, Posted bond]
    CASE_DISMISSED: [Dismissed, Charges dropped]
    DEATH: [Deceased]
    ESCAPE:
    EXPIRATION_OF_SENTENCE: [Time served, Sentence served]
    OWN_RECOGNIZANCE: [OR, ROR, Personal recognizance]
    PAROLE:
    PROBATION:
    TRANSFER: [Transferred]
    EXTERNAL_UNKNOWN: *unknown
  ChargeDegree:
    FIRST: [1, 1st, First degree]
    SECOND: [2, 2nd, Second degree]
    THIRD: [3, 3rd, Third degree]
    FOURTH: [4, 4th, Fourth degree]
    EXTERNAL_UNKNOWN: *unknown
  ChargeClass:
    CIVIL:
    FELONY: [F, Fel]
    INFRACTION:
    MISDEMEANOR: [M, Misd]
    OTHER:
    PAROLE_VIOLATION:
    PROBATION_VIOLATION:
    EXTERNAL_UNKNOWN: *unknown
  ChargeStatus:
    ACQUITTED: [Not guilty]
    COMPLETED_SENTENCE: [Time served, Sentence served]
    CONVICTED: [Guilty]
    DROPPED: [Dismissed, Nolle prosequi]
    INFERRED_DROPPED:
    PENDING: [Open, Awaiting court]
    PRETRIAL: [Pre-trial, Awaiting trial]
    SENTENCED:
    EXTERNAL_UNKNOWN: *unknown
    UNKNOWN_FOUND_IN_SOURCE:
    UNKNOWN_REMOVED_FROM_SOURCE:
  CourtType:
    CIRCUIT: [Circuit court]
    CIVIL: [Civil court]
    DISTRICT: [District court]
    OTHER:
    SUPERIOR: [Superior court]
    EXTERNAL_UNKNOWN: *unknown
  BondType:
    CASH: [Cash only, Cash bond]
    NO_BOND: [No bail]
    PARTIAL_CASH:
    SECURED: [Surety, Surety bond, Property]
    UNSECURED: [Signature, Own recognizance, Personal recognizance, OR, PR, ROR]
    EXTERNAL_UNKNOWN: *unknown
    UNKNOWN_REMOVED_FROM_SOURCE:
  BondStatus:
    DENIED: [Bond denied, Bail denied]
    INFERRED_SET:
    NOT_REQUIRED:
    PENDING: [Not set]
    POSTED: [Paid]
    REVOKED: [Bond revoked]
    SET:
    UNKNOWN_FOUND_IN_SOURCE:
    UNKNOWN_REMOVED_FROM_SOURCE:
  HoldStatus:
    ACTIVE:
    INACTIVE: [Lifted]
    INFERRED_DROPPED:
    UNKNOWN_FOUND_IN_SOURCE:
    UNKNOWN_REMOVED_FROM_SOURCE:
  SentenceStatus:
    COMMUTED:
    COMPLETED: [Served]
    SERVING:
    UNKNOWN_FOUND_IN_SOURCE:
    UNKNOWN_REMOVED_FROM_SOURCE:
