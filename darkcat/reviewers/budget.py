"""The cap on what one invocation spends, shared by calls that run at once."""

import threading

from darkcat.errors import DarkcatError


class Budget:
    def __init__(self, cap: float) -> None:
        if not cap >= 0:
            raise DarkcatError(f"--max-cost must be 0 or more US dollars, not {cap}.")
        self.cap = cap
        self.spent = 0.0
        self._reserved: list[float] = []
        self._settled = threading.Condition()

    def reserve(self, amount: float) -> bool:
        """Calls in flight mostly cost less than they reserved, so an amount that does not fit yet waits for them."""
        with self._settled:
            while amount and self.spent + sum(self._reserved) + amount > self.cap:
                if self.spent + amount > self.cap:
                    return False
                self._settled.wait()
            self._reserved.append(amount)
            return True

    def settle(self, reserved: float, actual: float) -> None:
        with self._settled:
            self._reserved.remove(reserved)
            self.spent += actual
            self._settled.notify_all()
