import threading

from lexicortex.execution.thread_pool import map_in_order


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_finished = threading.Event()

    def process_item(index):
        if index == 0:
            assert second_finished.wait(timeout=30)
        second_finished.set()
        return index

    assert list(map_in_order(process_item, range(5), 2)) == [0, 1, 2, 3, 4]


def test_pending_items_are_bounded():
    items = iter(range(10))
    assert next(map_in_order(abs, items, 2)) == 0
    assert next(items) == 3
