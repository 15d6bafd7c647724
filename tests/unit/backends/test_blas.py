"""The process-wide limit on BLAS threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import ThreadpoolController

from tdne_ops.backends.blas import limit_blas_threads


def get_thread_counts():
    libraries = ThreadpoolController().select(internal_api="openblas").info()
    return {info["num_threads"] for info in libraries if info["threading_layer"] == "pthreads"}


def test_limit_lasts_until_the_last_of_two_threads_exits():
    initial_counts = get_thread_counts()
    if max(initial_counts, default=1) == 1:
        pytest.skip("needs OpenBLAS with a process-wide pool of several threads")

    with ThreadPoolExecutor(1) as other_thread:
        other_context = ExitStack()
        with limit_blas_threads():
            other_thread.submit(other_context.enter_context, limit_blas_threads()).result()
        counts_after_first_exit = get_thread_counts()
        other_thread.submit(other_context.close).result()
        assert counts_after_first_exit == {1}
        assert get_thread_counts() == initial_counts
