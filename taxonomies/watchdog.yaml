# Ways in which code that reads well is still wrong. The ids come from Richard Hallett's thepit project.
- id: WD-SH
  name: Semantic hallucination
  definition: A name, comment, type or message promises behaviour that the code does not have, and someone will rely on it.
  signs:
    - a word such as safe, atomic, validated or constant-time with nothing behind it
    - a docstring that lists an error, unit or ordering that the body never produces
  example: "`save_atomically()` opens the target for writing and streams into it, so a crash leaves half a file."
  look_alike: A short wrapper whose promise is kept by the function that it calls.

- id: WD-LRT
  name: Looks-right trap
  definition: A sound pattern is applied to the wrong handle, scope, variable or API, so it has the look and not the effect.
  signs:
    - a lock, transaction or context that the guarded work does not use
    - a check on one variable followed by use of its sibling
    - escaping meant for another language than the one that receives the text
  example: "`tx = db.begin()` is followed by `db.execute(...)`, so `tx.rollback()` undoes nothing."
  look_alike: A framework that binds the open transaction to the shared handle.

- id: WD-CB
  name: Completeness bias
  definition: Each part is right alone, but the parts disagree with each other.
  signs:
    - a writer and a reader with different keys, units, formats or defaults
    - a new case, field or parameter that only some of its users handle
    - a changed signature or return value with a caller left as it was
  example: The API now stores `timeout` in milliseconds, and the worker still passes it to `sleep()` as seconds.
  look_alike: Two forms that differ on purpose, with a conversion at the boundary.

- id: WD-DC
  name: Dead code
  definition: Code that is meant to do something can never run, or its result is never used.
  signs:
    - a branch that an earlier condition, return or broader handler shadows
    - a handler for an error that the call does not raise
    - a computed or cleaned value that is dropped in favour of the original
  example: "`except OSError` comes before `except FileNotFoundError`, so the missing file is never created."
  look_alike: An assertion for a state that should be impossible, or a public function called from elsewhere.

- id: WD-TDF
  name: Training-data frequency
  definition: The most familiar API or idiom is used where this task, version or platform needs a different one.
  signs:
    - a general-purpose random source, hash or comparison in a security role
    - floating point for money, or local time for an instant
    - an option or method from another library or an older version
  example: A password-reset token is built from `Math.random()`.
  look_alike: The same call where its weakness is harmless, such as jitter for a retry delay.

- id: WD-PG
  name: Paper guardrail
  definition: A rule or limit is stated, and nothing enforces it.
  signs:
    - a limit, flag or permission that is declared and never read
    - a check that only logs, or whose result is ignored
    - a rule enforced in the client alone
  example: "`MAX_UPLOAD_MB` is documented and loaded, but the handler reads the whole body without comparing it."
  look_alike: A rule enforced in another layer, such as a database constraint or shared middleware.

- id: WD-PL
  name: Phantom ledger
  definition: A record, log, count or status differs from what really happened.
  signs:
    - success is recorded before the action, or whatever its outcome
    - the amount asked for is recorded instead of the amount applied
  example: The batch reports `sent = len(recipients)` although failed sends were skipped.
  look_alike: A record that is marked as pending and is settled once the outcome is known.
