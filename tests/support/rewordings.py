"""Model-written findings for testing the matcher.

Each scene is one quoted line with several defects. The findings under one defect are rewordings of each other; those
under different defects are near neighbours, on the same line and with the same quote.
"""

SCENES = {
    "cursor.execute(f\"SELECT * FROM items WHERE name = '{term}'\")": [
        [
            (
                "SQL injection in search query",
                "`term` is interpolated into the SQL passed to cursor.execute, so an attacker controls the statement.",
            ),
            (
                "Unescaped user input reaches the database",
                "The term argument goes into cursor.execute through an f-string with no parameter binding.",
            ),
            (
                "Search is open to SQL injection",
                "The query is built from term with an f-string. Use a bound parameter.",
            ),
        ],
        [
            (
                "Search returns an unbounded result set",
                "The SELECT has no LIMIT, so a common name loads every row of items into memory.",
            ),
            (
                "No LIMIT on the items query",
                "All matching rows are fetched at once, which can exhaust memory on a large table.",
            ),
        ],
        [
            (
                "Cursor is never closed",
                "The cursor stays open after execute returns, which leaks a connection on each call.",
            )
        ],
    ],
    "send_receipt(user.email, order.total)": [
        [
            ("Missing null check on user", "user can be None here, so reading user.email raises AttributeError."),
            (
                "user may be None when the receipt is sent",
                "For guest checkouts the lookup returns None and `user.email` crashes.",
            ),
            ("Possible None dereference of `user`", "Nothing guards against a missing user before email is read."),
        ],
        [
            ("Missing null check on order", "order can be None here, so reading order.total raises AttributeError."),
            ("No null check for order before use", "If the order was deleted, order.total raises AttributeError."),
        ],
        [
            (
                "Receipt is sent before the transaction commits",
                "send_receipt runs inside the transaction, so a rollback leaves a receipt for nothing.",
            )
        ],
    ],
    "response = requests.get(url, verify=False)": [
        [
            (
                "TLS certificate verification is disabled",
                "verify=False lets a man in the middle read and alter the response.",
            ),
            (
                "verify=False allows man-in-the-middle attacks",
                "The request accepts any certificate, so traffic can be intercepted.",
            ),
        ],
        [
            ("HTTP request has no timeout", "requests.get without a timeout can block the worker for ever."),
            ("Call can hang indefinitely", "No timeout is passed to requests.get, so a slow server stalls the worker."),
        ],
        [
            (
                "Server-side request forgery through url",
                "url comes from the caller and is fetched unchecked, so internal hosts can be reached.",
            ),
            (
                "Caller-supplied URL is fetched without validation (SSRF)",
                "An attacker can point url at an internal address and requests.get will fetch it.",
            ),
        ],
    ],
    "return items[page * size : page * size + size + 1]": [
        [
            (
                "Off-by-one in pagination",
                "The slice ends at size + 1, so each page repeats the first item of the next.",
            ),
            ("Each page holds one item too many", "The upper bound of the slice adds 1, which returns size + 1 items."),
            ("Off-by-one in slice bound", "Pages overlap by one item because of the extra + 1."),
        ],
        [
            ("Negative page is not rejected", "A negative page makes the slice count from the end of items."),
            (
                "page is not validated",
                "Passing -1 gives a negative index and returns the wrong items rather than an error.",
            ),
        ],
    ],
    "if hashlib.md5(password.encode()).hexdigest() == stored_hash:": [
        [
            ("Passwords are hashed with MD5", "MD5 is fast and unsalted, so a leaked stored_hash is easy to crack."),
            (
                "Weak password hashing",
                "hashlib.md5 is unsuitable for passwords. Use a slow, salted hash such as argon2.",
            ),
        ],
        [
            (
                "Hash comparison is not constant time",
                "Comparing the digest to stored_hash with == leaks timing. Use hmac.compare_digest.",
            ),
            (
                "Timing attack on the password check",
                "== stops at the first differing byte; the comparison should use hmac.compare_digest.",
            ),
        ],
    ],
    "data = json.load(open(os.path.join(root, name)))": [
        [
            ("File handle is leaked", "The file returned by open is never closed."),
            ("File opened without a context manager", "Nothing closes the handle, so descriptors run out under load."),
        ],
        [
            ("Path traversal through name", "A name holding ../ escapes root in os.path.join and reads any file."),
            (
                "Arbitrary file read",
                "name is joined to root unchecked, so ../ sequences traverse out of the directory.",
            ),
        ],
        [
            (
                "Malformed JSON is not handled",
                "json.load raises JSONDecodeError on a corrupt file and the request fails with a 500.",
            ),
            ("Uncaught JSONDecodeError", "Invalid content in the file crashes the handler."),
        ],
    ],
    "cache[key] = cache.get(key, 0) + amount": [
        [
            (
                "Race condition on the shared counter",
                "Two threads can read the same value from cache and one update is lost.",
            ),
            (
                "Increment is not atomic",
                "The read and write of cache[key] happen without a lock, so concurrent threads lose updates.",
            ),
        ],
        [
            ("Cache grows without bound", "Keys are never evicted from cache, so memory use keeps rising."),
            ("Memory leak: entries are never evicted", "Every new key stays in cache for the life of the process."),
        ],
    ],
    "resize(image, int(args['width']), int(args['height']))": [
        [
            ("`width` is not validated", "A huge width makes resize allocate gigabytes."),
            ("No upper bound on width", "The caller can ask resize for any width and exhaust memory."),
        ],
        [("`height` is not validated", "A huge height makes resize allocate gigabytes.")],
    ],
    "log.info('login %s %s', email, token)": [
        [
            (
                "Session token is written to the log",
                "Anyone who can read the log can take over the session with the token.",
            ),
            ("Secret leaks into logs", "log.info prints the token in plain text."),
        ],
        [("Email address is written to the log", "The email is personal data and the log is kept for a year.")],
        [("Log injection through unescaped newlines", "A crafted value with a line break forges extra entries.")],
    ],
    "except Exception: return True": [
        [
            ("Permission check fails open", "Any exception makes the function return True, which grants access."),
            ("Errors grant access", "The except branch returns True, so a database outage authorises everyone."),
        ],
        [
            (
                "Exception is swallowed without logging",
                "The error is discarded, so failures are invisible to operators.",
            ),
            ("Failures are never logged", "The broad except hides the exception and nothing records it."),
        ],
    ],
}
