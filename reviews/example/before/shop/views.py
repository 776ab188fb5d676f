"""Request handlers. Each runs in its own thread, with its own database connection."""

from shop import cards


def pay_with_card(request, db, order):
    cards.redeem(db, request.form["code"], order.total)
    order.mark_paid()
    return {"paid": True}
