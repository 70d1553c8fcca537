"""Stand-ins for Lambda's runtime and for API Gateway's REST proxy, around the built zip."""

import base64
import json
import re
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from infra.target import interpreter

STAGE = "api"

# With -I -S -B, Python sees only its standard library and the zip, and writes no bytecode.
_BOOTSTRAP = """
import json, os, sys, types
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
sys.path.insert(0, os.getcwd())
module, name = sys.argv[1].split(".")
handler = getattr(__import__(module), name)
for line in sys.stdin:
    reply = handler(json.loads(line), types.SimpleNamespace(aws_request_id="request"))
    sys.stdout.flush()
    print(json.dumps(reply), file=replies, flush=True)
"""

SCHEDULED = {
    "version": "0",
    "id": "53dc4d37-cffa-4f76-80c9-8b7d4a4d2eaa",
    "detail-type": "Scheduled Event",
    "source": "aws.events",
    "account": "123456789012",
    "time": "2027-01-02T03:04:05Z",
    "region": "us-east-1",
    "resources": ["arn:aws:events:us-east-1:123456789012:rule/maintenance"],
    "detail": {},
}


def stream_event(keys):
    """New items, as a KEYS_ONLY stream gives them."""
    records = (
        {"Keys": {"pk": {"S": pk}, "sk": {"S": sk}}, "StreamViewType": "KEYS_ONLY"}
        for pk, sk in keys
    )
    common = {"eventSource": "aws:dynamodb", "eventName": "INSERT"}
    return {"Records": [common | {"dynamodb": record} for record in records]}


def queue_event(body):
    return {"Records": [{"eventSource": "aws:sqs", "body": body}]}


class Function:
    """One instance of a function. Its log is a file, or whatever else a process can write to."""

    def __init__(self, root, handler, variables, endpoint, log, region="us-east-1", key="testing"):
        environment = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": region,
            "AWS_REGION": region,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_LAMBDA_FUNCTION_NAME": handler,
            "LAMBDA_TASK_ROOT": str(root),
            "HOME": "/nonexistent",
            "LANG": "en_US.UTF-8",
        }
        self._turn = threading.Lock()
        self._process = subprocess.Popen(
            [interpreter(), "-I", "-S", "-B", "-c", _BOOTSTRAP, handler],
            cwd=root,
            env=environment | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )

    def invoke(self, event):
        with self._turn:
            print(json.dumps(event), file=self._process.stdin, flush=True)
            reply = self._process.stdout.readline()
        assert reply, "the function crashed: see its log"
        return json.loads(reply)

    def close(self):
        self._process.kill()
        self._process.communicate()


def _match(resources, path):
    """The resource with the fewest parameters that fits the path, and their values."""
    for resource in sorted(resources, key=lambda resource: resource.count("{")):
        if found := re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", resource), path):
            return resource, found.groupdict()
    return "/{proxy+}", {"proxy": path.strip("/")}


def gateway_event(resources, method, target, headers=(), body=b""):
    """`target` has the stage in front. `headers` are pairs, in their sender's letter case."""
    path, _, query = target.partition("?")
    inner = path.removeprefix(f"/{STAGE}") or "/"
    resource, parameters = _match(resources, inner.rstrip("/") or "/")
    lists = {}
    for name, value in headers:
        lists.setdefault(name, []).append(value)
    arguments = parse_qs(query, keep_blank_values=True)
    return {
        "resource": resource,
        "path": inner,
        "httpMethod": method,
        "headers": {name: values[-1] for name, values in lists.items()} or None,
        "multiValueHeaders": lists or None,
        "queryStringParameters": {name: values[-1] for name, values in arguments.items()} or None,
        "multiValueQueryStringParameters": arguments or None,
        "pathParameters": parameters or None,
        "stageVariables": None,
        "requestContext": {
            "resourceId": "2gxmpl",
            "resourcePath": resource,
            "httpMethod": method,
            "path": path,
            "accountId": "123456789012",
            "protocol": "HTTP/1.1",
            "stage": STAGE,
            "requestTimeEpoch": 1_798_859_045_000,
            "requestId": str(uuid.uuid4()),
            "identity": {"sourceIp": "192.0.2.1"},
            "apiId": "70ixmpl4fl",
        },
        "body": base64.b64encode(body).decode() if body else None,
        "isBase64Encoded": bool(body),
    }


class Gateway:
    """Real HTTP on loopback, under the stage's prefix, with a deployed API's routes."""

    def __init__(self, resources, invoke):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                event = gateway_event(
                    resources, self.command, self.path, self.headers.items(), body
                )
                if self.path.partition("?")[0].split("/")[1] != STAGE:
                    reply = {"statusCode": 403, "headers": {}, "body": '{"message":"Forbidden"}'}
                else:
                    reply = invoke(event)
                content = reply["body"].encode()
                if reply.get("isBase64Encoded"):
                    content = base64.b64decode(content)
                self.send_response(reply["statusCode"])
                for name, value in (reply["headers"] | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = relay

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/{STAGE}/"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
