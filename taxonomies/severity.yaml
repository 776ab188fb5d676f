- id: critical
  definition: >-
    Merging does grave harm in ordinary use or at an attacker's will: a security breach, lost or corrupted data or
    money, or an outage. One reviewer's critical stops the merge, so use it only when the code shown proves it.
  example: Request text reaches a shell; a migration drops a column that is in use.
- id: high
  definition: >-
    A wrong result, crash, hang or security weakness that realistic input or timing will reach, or a broken caller.
    It should be fixed before the merge.
  example: The last page of results is never returned; two requests can spend one credit twice.
- id: medium
  definition: >-
    A real fault that needs unusual conditions or does limited, recoverable harm, or a test that does not protect what
    it claims to.
  example: A file handle leaks on a rare error path; an assertion cannot fail.
- id: low
  definition: A real fault with slight effect.
  example: An error message names the wrong field; a comment now says the opposite of the code.
