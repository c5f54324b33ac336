"""Reward functions for TRL and verl that ask a `trvs serve --ors` server. Standard library only.

    GRPOTrainer(..., train_dataset=Dataset.from_list(load_tasks("train")), reward_funcs=trl_reward)
    custom_reward_function.path=trvs_reward.py custom_reward_function.name=compute_score

TRVS_URL names the server and TRVS_TOKEN holds its token. The candidate's faults earn a number, the
host's faults never do, and a mistake in the set-up raises TrvsError.
"""

import http.client
import json
import logging
import os
import random
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple
from urllib.parse import quote, urlsplit

SUBMISSION_VERSION = "traaviis.remote-submission.v1"
MAX_BODY_BYTES = 8 * 1024 * 1024
ANSWER_SECONDS = 3600
PARALLEL_REQUESTS = 64
MAX_OBJECTS_TRIED = 200

_OBJECT_START = re.compile(r'\{\s*"(?:submission_version|finding|patch|summary|citations)"\s*:')
_DIFF_HEADER = re.compile(r"^[ \t>]*(?:diff --git|\+\+\+) ", re.MULTILINE)
_CANDIDATE_FAULT = re.compile(r"ORS_SUBMISSION_|ORS_BODY_TOO_LARGE")
_BAD_TOOL_CALL = re.compile(_CANDIDATE_FAULT.pattern + "|ORS_TOOL_UNKNOWN|ORS_BAD_REQUEST")
_log = logging.getLogger("trvs")


class TrvsError(RuntimeError):
    """There is no reward to give. `code` is the server's error code, when it sent one."""

    def __init__(self, message: str, code: str = ""):
        super().__init__(message)
        self.code = code


class HostFault(TrvsError):
    """The server or its host failed, which says nothing of the candidate."""


class Score(NamedTuple):
    reward: float
    episode_id: Optional[str]  # None when the completion was too malformed or too large to score.


def _message_text(message: Dict[str, Any]) -> str:
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [part.get("text") or "" for part in content]
    for call in message.get("tool_calls") or []:
        arguments = call.get("function", call).get("arguments")
        parts.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
    return "\n".join(parts)


def _completion_text(completion: Any) -> str:
    if completion is None or isinstance(completion, str):
        return completion or ""
    messages = [completion] if isinstance(completion, dict) else completion
    return "\n".join(_message_text(one) for one in messages if one.get("role", "assistant") == "assistant")


def _json_objects(text: str) -> Iterator[Tuple[int, Dict[str, Any]]]:
    """The objects that may be a submission or a finding, with where each ends."""
    decoder = json.JSONDecoder(strict=False)  # Models put real line breaks in strings.
    end = 0
    for start in [match.start() for match in _OBJECT_START.finditer(text)][-MAX_OBJECTS_TRIED:]:
        is_changed_line = text.startswith(("+", "-"), text.rfind("\n", 0, start) + 1)
        if start < end or is_changed_line:
            continue
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        yield end, value


def _holds_diff(value: Dict[str, Any]) -> bool:
    return isinstance(value.get("patch"), str) and bool(_DIFF_HEADER.search(value["patch"]))


def submission_of(completion: Any) -> Dict[str, Any]:
    """Reads a completion: the JSON that the prompt asks for, or else text in which the server finds the diff."""
    text = _completion_text(completion)
    submission = {"submission_version": SUBMISSION_VERSION, "finding": None, "patch": text}
    objects = list(_json_objects(text))
    for _, value in objects:
        if value.keys() == {"summary", "citations"}:
            submission["finding"] = value
        elif isinstance(value.get("finding"), dict):
            submission["finding"] = value["finding"]
    drafts = [(end, value) for end, value in objects if _holds_diff(value)]
    # The last answer counts: what comes before it is a draft, or the prompt's example.
    if drafts and not _DIFF_HEADER.search(text, drafts[-1][0]):
        return {**submission, **drafts[-1][1]}
    return submission


def _request(method: str, path: str, body: Any = None, key: Optional[str] = None) -> Any:
    base = os.environ.get("TRVS_URL") or "http://127.0.0.1:8080"
    url = urlsplit(base.strip())
    kinds = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
    if url.scheme not in kinds or not url.hostname:
        raise TrvsError("TRVS_URL must look like http://127.0.0.1:8080.")
    token = os.environ.get("TRVS_TOKEN", "").strip()
    headers = {"Content-Type": "application/json", "X-API-Key": token, "Idempotency-Key": key}
    connection = kinds[url.scheme](url.hostname, url.port, timeout=ANSWER_SECONDS)
    try:
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, url.path.rstrip("/") + path, payload, {k: v for k, v in headers.items() if v})
        response = connection.getresponse()
        status, answer = response.status, response.read()
    except (OSError, http.client.HTTPException) as error:
        raise HostFault(f"No answer from {url.hostname}: {error}. Check the server and TRVS_URL.") from error
    finally:
        connection.close()
    return _read_answer(status, answer)


def _read_answer(status: int, answer: bytes) -> Any:
    try:
        document = json.loads(answer)
        if status < 300:
            return document
        error = document.get("error") or {"code": "", "message": document["detail"]}
        code, message = error["code"], f"{error['code']} {error['message']}".strip()
    except (ValueError, LookupError, TypeError, AttributeError):
        code, message = "", f"HTTP {status}, and not from trvs. Check TRVS_URL."
    is_passing = status == 429 or status >= 500 or code == "ORS_SESSION_UNKNOWN"
    raise (HostFault if is_passing else TrvsError)(message, code)


def _call_body(completion: Any) -> Optional[bytes]:
    """None for a completion that no request can carry."""
    call = {"tool": "submit_candidate", "arguments": submission_of(completion)}
    try:
        body = json.dumps(call, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return body if len(body) <= MAX_BODY_BYTES else None


class _Attempt:
    """One session. Asking again after a lost answer repeats the key, so the tests run once."""

    def __init__(self, task: str, body: bytes):
        self.task, self.body, self.key, self.path = task, body, uuid.uuid4().hex, ""

    def submit(self) -> Score:
        if not self.path:
            session = _request("POST", "/ors/v1/sessions", {"task_id": self.task})
            self.path = "/ors/v1/sessions/" + session["session_id"]
        try:
            output = _request("POST", self.path + "/call_tool", self.body, self.key)
        except TrvsError as error:
            if _CANDIDATE_FAULT.match(error.code):
                return Score(0.0, None)
            raise
        metadata = output["metadata"]
        if output["reward"] is None:
            raise HostFault(f"{metadata['episode_id']} has the status {metadata['status']}.", "NO_REWARD")
        return Score(float(output["reward"]), metadata["episode_id"])

    def close(self) -> None:
        path, self.path = self.path, ""
        try:
            if path:
                _request("DELETE", path)
        except TrvsError:
            pass  # It expires.


def score(task: str, completion: Any) -> Score:
    """Scores a raw completion for a task, given by name or id. Raises HostFault once retries have not helped."""
    body = _call_body(completion)
    if body is None:
        return Score(0.0, None)
    patience = float(os.environ.get("TRVS_RETRY_SECONDS") or 20)
    attempt, pause, first_seen = _Attempt(str(task), body), 0.25, {}
    try:
        while True:
            try:
                return attempt.submit()
            except HostFault as fault:
                is_full = fault.code == "ORS_OVERLOADED"
                # Each has its own clock, or a long wait for room would leave a fault no retry.
                since = first_seen.setdefault(is_full, time.monotonic())
                if time.monotonic() - since >= (ANSWER_SECONDS if is_full else patience):
                    raise
                if fault.code and not is_full:
                    attempt.close()
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 4)
    finally:
        attempt.close()


def _reward_or_none(task: str, completion: Any) -> Optional[float]:
    try:
        return score(task, completion).reward
    except HostFault as fault:
        _log.warning("trvs gave no reward for the task %s: %s", task, fault)
        return None


def trl_reward(prompts: Any = None, completions: Any = (), **columns: Any) -> List[Optional[float]]:
    """For TRL's `reward_funcs`. The data set needs a column `task_id` or `task`. A host fault is None."""
    tasks = columns.get("task_id", columns.get("task"))
    if tasks is None or len(tasks) != len(completions):
        raise TrvsError("The data set needs a column task_id, with a task's name or id for each completion.")
    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(_reward_or_none, tasks, completions))


def _rollout_reward(rollout: Any) -> Optional[float]:
    ending = next((one for one in rollout.metadata if one and one.get("status")), None)
    if ending:
        return rollout.reward if ending["status"] == "ok" else None
    last_call_failed = bool(rollout.metadata) and rollout.metadata[-1] is None
    return None if last_call_failed and not _BAD_TOOL_CALL.search(rollout.last_output) else 0.0


def trl_environment_reward(environments: List[Any], **_: Any) -> List[Optional[float]]:
    """For TRL's OpenRewardSpec, whose own reward function counts a host fault as 0. Here it is None."""
    return [_rollout_reward(rollout) for rollout in environments]


def compute_score(
    data_source: Any = None, solution_str: Any = "", ground_truth: Any = None, extra_info: Any = None, **_: Any
) -> Dict[str, Any]:
    """For verl. The task is extra_info["task_id"], or ground_truth. verl has no "unscored", so a host fault raises."""
    task = (extra_info or {}).get("task_id") or ground_truth
    if not task:
        raise TrvsError('Give a task\'s name or id as ground_truth, or as extra_info["task_id"].')
    reward, episode_id = score(task, solution_str)
    return {"score": reward, "episode_id": episode_id or ""}


def load_tasks(split: str = "all") -> List[Dict[str, Any]]:
    """The rows of a data set: `prompt`, as one user message, `task_id` and `name`."""
    rows = []
    for spec in _request("POST", "/tasks", {"split": split})["tasks"]:
        prompt = _request("GET", "/ors/v1/tasks/" + quote(spec["task_id"]))["prompt"]
        rows.append({**spec, "prompt": [{"role": "user", "content": prompt}]})
    return rows
