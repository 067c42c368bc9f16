from threadpoolctl import threadpool_limits

from sightkit._base.blas import _libraries, one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in _libraries().info()}


def test_the_limit_lasts_until_the_last_of_two_overlapping_uses_ends():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before
