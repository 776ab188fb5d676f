# Recurring faults of quickly generated code, tests and commits. The ids come from Richard Hallett's thepit project.

# Code
- id: phantom-ledger
  name: Phantom ledger
  definition: The operation and its audit record are worked out separately, so they can disagree.
  signs: [the operation clamps or rounds while the record keeps the input, the record is written outside the transaction]
  example: A refund is capped at the balance, and the journal entry holds the uncapped amount.
  look_alike: A journal that holds both the requested and the applied amount, each labelled.

- id: paper-guardrail
  name: Paper guardrail
  definition: Prose stands where a mechanism is needed.
  signs: [a must or never in a comment that no code checks, a CI check whose failure is swallowed]
  example: A comment says "admins only" above a route that has no permission check.
  look_alike: A documented precondition of a private helper that every caller meets.

- id: shadow-validation
  name: Shadow validation
  definition: A shared check covers the easy paths, and the riskiest path goes around it.
  signs: [one route parses its input by hand while its siblings use the schema, a bulk or import path with weaker checks]
  example: Create and update call `validate_order()`; the CSV import inserts rows directly.
  look_alike: A path that skips the check because its input has already passed it.

- id: error-string-archaeology
  name: Error string archaeology
  definition: Errors are told apart by their message text, although a type or code exists.
  signs: [a substring or regular expression test on an error message decides what happens next]
  example: "`if \"404\" in str(error)` treats a time-out on order 14045 as not found."
  look_alike: Matching on text in one place because the dependency offers nothing else.

- id: half-life-clock-skew
  name: Half-life clock skew
  definition: One calculation draws on two clocks, or is written twice with a different clock in each.
  signs: [database time against application time, monotonic against wall time, local time against UTC]
  example: A lease starts at `time.monotonic()` and is tested for expiry against `time.time()`.
  look_alike: Wall time for display and monotonic time for the duration, never combined.

- id: stale-reference-propagation
  name: Stale reference propagation
  definition: Config, scripts or docs still describe something that the change renames or removes.
  signs: [an old path or variable in a deploy file, instructions that name a deleted command]
  example: The code now reads `DATABASE_URL`, while the deploy manifest still sets only `DB_URL`.
  look_alike: A changelog or migration that names the old thing on purpose.

# Tests
- id: right-answer-wrong-work
  name: Right answer, wrong work
  definition: A test passes for another reason than the one that it claims to check.
  signs: [the input fails an earlier check than the one under test, the expected value is also the default]
  example: The expired-token test sends a token with a bad signature, so it would pass with no expiry check.
  look_alike: A test whose input is valid in every respect but the one under test.

- id: mock-castle
  name: Mock castle
  definition: So much is mocked that the test checks its own set-up, and the real code can break unnoticed.
  signs: [the assertion repeats a value given to a mock, the logic under test is itself replaced]
  example: The pricing test stubs `apply_discount` to return 90 and asserts that the price is 90.
  look_alike: A mock at a real boundary, such as the network or the clock, with real logic behind it.

- id: phantom-tollbooth
  name: Phantom tollbooth
  definition: An assertion about an error is so loose that any failure satisfies it.
  signs: [any exception is accepted, any status from 400 up is accepted]
  example: The permission test asserts `status != 200`, which a crash with status 500 also satisfies.
  look_alike: A broad assertion where the contract itself allows several errors.

- id: schema-shadow
  name: Schema shadow
  definition: A test exercises its own copy of a schema or rule instead of the one that ships.
  signs: [a schema or pattern defined in the test file, nothing imported from the code under test]
  example: The sign-up test declares its own e-mail pattern and checks addresses against that.
  look_alike: A fixed expected value that the real schema's output is compared with.

- id: confessional-test
  name: Confessional test
  definition: A test cannot fail, whatever the code does.
  signs: [no assertion or one that is always true, an assertion that is caught or never reached or never awaited]
  example: The assertions sit in a loop over a list that is always empty.
  look_alike: A smoke test whose stated purpose is that the call does not raise.

# Commits
- id: whack-a-mole-fix
  name: Whack-a-mole fix
  definition: One instance of a fault is fixed, and its siblings stay.
  signs: [the same faulty expression remains nearby, a special case for the one input that was reported]
  example: The search query now binds its parameters, and the export query below it still joins strings.
  look_alike: A narrow fix where the similar code cannot receive the bad input.

- id: review-hydra
  name: Review hydra
  definition: Unrelated fixes from a review are bundled, so that none can be checked or reverted alone.
  signs: [a message such as "address feedback" over changes of behaviour in unrelated areas]
  example: One commit called "review fixes" alters session expiry, tax rounding and a migration.
  look_alike: One fix that has to touch many files.

- id: stowaway-commit
  name: Stowaway commit
  definition: An unrelated change of behaviour rides along unannounced.
  signs: [a changed default or permission or dependency that the stated purpose does not explain]
  example: A commit called "fix typo in help text" also turns off certificate checks.
  look_alike: A small supporting change that the main one needs.

- id: loom-speed
  name: Loom speed
  definition: A bulk edit is applied everywhere, including the places that had to be exceptions.
  signs: [a rename that reaches stored keys or wire formats, a mass deletion that takes something still in use]
  example: Renaming `user` to `account` also changes a JSON field that released clients read.
  look_alike: A mechanical edit that leaves external names alone.
