"""java.util.Random, bit for bit, so that folds can equal Weka's."""

_MULTIPLIER = 0x5DEECE66D
_MASK = 2**48 - 1


class JavaRandom:
    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        while True:
            self._state = (self._state * _MULTIPLIER + 11) & _MASK
            bits = self._state >> 17
            if bound & (bound - 1) == 0:
                return (bound * bits) >> 31
            if bits - bits % bound + bound <= 2**31:  # else the draw would favour small values
                return bits % bound

    def shuffled(self, items: list[int]) -> list[int]:
        """Return a copy in the order that Weka's Instances.randomize gives."""
        items = items.copy()
        for last in range(len(items) - 1, 0, -1):
            other = self.next_int(last + 1)
            items[last], items[other] = items[other], items[last]
        return items
