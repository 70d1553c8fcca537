"""A bad connection between the page and the service."""

import re


class Held:
    """Keeps the next request of one method back until the test says what becomes of it."""

    def __init__(self, page, method, path):
        self._page, self._routes, self._armed = page, [], True

        def take(route):
            if self._armed and route.request.method == method:
                self._armed = False
                self._routes.append(route)
            else:
                route.fallback()

        page.route(re.compile(path), take)

    def sent(self):
        for _ in range(1000):
            if self._routes:
                return self._routes[0]
            self._page.wait_for_timeout(20)
        raise AssertionError("The page never sent the request.")

    def deliver(self):
        self.sent().continue_()

    def lose_reply(self):
        assert self.sent().fetch().ok
        self.sent().abort()

    def refuse(self, status, code):
        error = {"code": code, "message": "Refused.", "hint": "Retry."}
        self.sent().fulfill(status=status, json={"error": error})
