"""Reads ranges of S3 objects by signed URL, straight into one buffer.

s3fs receives in small pieces and joins them, which takes over twice the processor time. It is
still asked whenever this way fails, so retries, redirects and errors are all its own.
"""

import logging
import os
import re
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Any

from botocore.awsrequest import AWSRequest
from botocore.exceptions import BotoCoreError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from urllib3.exceptions import HTTPError

_URL_LIFE_S = 900
# A store that answers only s3fs so many times in a row does not take signed URLs from us.
_MOST_MISSES = 8
_SIGNED_QUERY = re.compile(r"\?[^\s?]*Signature=[^\s)]*")


def _hide_signature(record: logging.LogRecord) -> bool:
    """urllib3 logs whole URLs, and a signed one lets anyone read the recording."""
    record.msg, record.args = _SIGNED_QUERY.sub("?…", record.getMessage()), ()
    return True


logging.getLogger("urllib3.connection").addFilter(_hide_signature)
logging.getLogger("urllib3.connectionpool").addFilter(_hide_signature)


class S3Ranges:
    """With the filesystem's own keys, endpoint, timeouts, certificates and proxies."""

    def __init__(self, filesystem: Any) -> None:
        self._filesystem, self._misses = filesystem, 0
        client = filesystem.s3.meta
        config = client.config
        trusted = (
            filesystem.client_kwargs.get("verify"),
            filesystem.session.get_config_variable("ca_bundle"),
            os.environ.get("REQUESTS_CA_BUNDLE", True),
        )
        proxies = config.proxies
        self._http = URLLib3Session(
            verify=next(each for each in trusted if each is not None),
            proxies=get_environ_proxies(client.endpoint_url) if proxies is None else proxies,
            timeout=(config.connect_timeout, config.read_timeout),
            max_pool_connections=config.max_pool_connections,
            socket_options=[(IPPROTO_TCP, TCP_NODELAY, 1)],
            client_cert=config.client_cert,
            proxies_config=config.proxies_config,
        )

    def read(self, path: str, start: int, end: int) -> bytes:
        if self._misses < _MOST_MISSES and (data := self._by_url(path, start, end)):
            self._misses = 0
            return data
        fetched: bytes = self._filesystem.cat_file(path, start=start, end=end)
        self._misses += 1
        return fetched

    def _by_url(self, path: str, start: int, end: int) -> bytes | None:
        with suppress(BotoCoreError, HTTPError, OSError):
            url = self._filesystem.sign(path, expiration=_URL_LIFE_S)
            wanted = {"Range": f"bytes={start}-{end - 1}"}
            answer = self._http.send(AWSRequest("GET", url, wanted, stream_output=True).prepare())
            data: bytes = answer.raw.read()
            is_whole = answer.headers.get("Content-Length") in (None, str(len(data)))
            if answer.status_code == HTTPStatus.PARTIAL_CONTENT and is_whole:
                return data
        return None


@cache
def s3_ranges(filesystem: Any, process_id: int) -> S3Ranges:
    """One for each process, because connections do not survive a fork."""
    return S3Ranges(filesystem)
