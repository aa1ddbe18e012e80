"""`HIL`, passing each call to the card whose socket the identifier names. The card outlives its user."""

from multiprocessing.connection import Client

import numpy as np


class HILError(Exception):
    def __init__(self, error_code):
        self.error_code = error_code

    def get_error_message(self):
        return "The card reports an error."


class HIL:
    def __init__(self, card_type, card_identifier):
        try:
            self._card = Client(card_identifier)
        except OSError:
            raise HILError(-108) from None
        self.open(card_type)

    def close(self):
        if not self._card.closed:
            with self._card:
                self.release()

    def __getattr__(self, method):
        def call(*arguments):
            self._card.send((method, arguments))
            error_code, result, buffers = self._card.recv()
            if error_code:
                raise HILError(error_code)
            if method.startswith("read"):
                np.copyto(arguments[-1], buffers[-1])
            return result

        return call
