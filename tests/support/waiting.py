"""Waits for what other threads do."""

import asyncio
import time


def until(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.002)


def outcomes(calls):
    """Awaits them all, and returns each one's result or error."""

    async def gather():
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(gather())
