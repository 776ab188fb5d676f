"""Gift cards. Amounts are in cents, and the journal is what accounting reconciles against."""

PAGE_SIZE = 20


class CardError(Exception):
    pass


def balance(db, code):
    row = db.execute("SELECT balance FROM cards WHERE code = ?", (code,)).fetchone()
    if row is None:
        raise CardError("unknown card")
    return row[0]


def redeem(db, code, amount):
    """Take as much of the amount as the card holds, and return what was taken."""
    if amount <= 0:
        raise CardError("amount must be positive")
    available = balance(db, code)
    taken = min(amount, available)
    with db:
        db.execute("UPDATE cards SET balance = ? WHERE code = ?", (available - taken, code))
        db.execute("INSERT INTO journal (code, amount) VALUES (?, ?)", (code, amount))
    return taken


def history(db, code, sort, page):
    """One page of a card's journal. The first page is 1."""
    sql = f"SELECT amount, created FROM journal WHERE code = ? ORDER BY {sort} LIMIT ? OFFSET ?"
    return db.execute(sql, (code, PAGE_SIZE, (page - 1) * PAGE_SIZE)).fetchall()
