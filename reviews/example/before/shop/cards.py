"""Gift cards. Amounts are in cents, and the journal is what accounting reconciles against."""


class CardError(Exception):
    pass


def balance(db, code):
    row = db.execute("SELECT balance FROM cards WHERE code = ?", (code,)).fetchone()
    if row is None:
        raise CardError("unknown card")
    return row[0]


def redeem(db, code, amount):
    if amount <= 0:
        raise CardError("amount must be positive")
    with db:
        sql = "UPDATE cards SET balance = balance - ? WHERE code = ? AND balance >= ?"
        if not db.execute(sql, (amount, code, amount)).rowcount:
            raise CardError("insufficient balance")
        db.execute("INSERT INTO journal (code, amount) VALUES (?, ?)", (code, amount))
    return amount
