from shop import cards


def test_redeem_takes_what_is_left(db):
    db.execute("INSERT INTO cards (code, balance) VALUES ('GIFT', 500)")
    assert cards.redeem(db, "GIFT", 800) == 500
    assert cards.balance(db, "GIFT") == 0


def test_history_is_sorted(db):
    amounts = [amount for amount, _ in cards.history(db, "GIFT", "amount", 1)]
    assert amounts == sorted(amounts)
