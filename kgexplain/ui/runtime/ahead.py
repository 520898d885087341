from collections.abc import Callable

Step = Callable[[], object]
