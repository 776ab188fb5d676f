"""The decision ledger, cross-examination, the gate and track records."""
