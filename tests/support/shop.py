"""A small change with known faults, and what reviewers say about them."""

BEFORE = """def find_user(db, user_id):
    return db.get("users", user_id)


def total(order):
    return sum(line.price for line in order.lines)
"""
AFTER = (
    BEFORE
    + """

def search(db, term):
    query = "SELECT * FROM products WHERE name = '" + term + "'"
    return db.execute(query)


def receipt(db, user_id, order_id):
    user, order = find_user(db, user_id), db.get("orders", order_id)
    header = "Receipt"
    return f"{header}: {user.name} owes {order.total}"
"""
)

TOKEN = "ghp_" + "u8Jk2Lq9Zx4Vb7Nm1Pw6Rt3Ys5Hd0Fg2Ca8E"

INJECTION = {
    "file": "shop.py",
    "line": "10",
    "severity": "high",
    "title": "SQL injection in search query",
    "description": "search concatenates term into the SQL query, so a quote in term runs arbitrary SQL on products.",
    "recommendation": "Bind term as a parameter.",
    "evidence": """query = "SELECT * FROM products WHERE name = '" + term + "'\"""",
}
INJECTION_REWORDED = INJECTION | {
    "title": "Unescaped user input reaches the database",
    "description": "The term given to search is joined into the products query unescaped, so callers can inject SQL.",
}
NO_USER = {
    "file": "shop.py",
    "line": "17",
    "severity": "high",
    "title": "Missing null check on user",
    "description": "find_user returns None for an unknown user_id, and receipt then reads user.name and crashes.",
    "evidence": 'return f"{header}: {user.name} owes {order.total}"',
}
NO_USER_REWORDED = NO_USER | {
    "title": "receipt crashes when the user is None",
    "description": "For a user_id that does not exist find_user gives None, so user.name raises AttributeError.",
}
NO_ORDER = NO_USER | {
    "title": "Missing null check on order",
    "description": "db.get returns None for an unknown order_id, and receipt then reads order.total and crashes.",
}


def branch_with_change(repo, base_files=None):
    repo.commit({"shop.py": BEFORE, **(base_files or {})}, "Start the shop")
    repo.git("checkout", "-q", "-b", "feature")
    repo.commit({"shop.py": AFTER}, "Add search and receipts")
    return repo
