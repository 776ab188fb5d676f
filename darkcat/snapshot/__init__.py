"""From git or a patch to a frozen, masked change with its context, in chunks."""
