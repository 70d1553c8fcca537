"""The REST API, its access log and its custom domain."""

import json
import re

from factkeep.service.api.errors import error_response
from factkeep.service.domain import errors
from infra.stack.language import Json, attribute, ref, resource, sub, waive, when

# No path, query, header, address or gateway message: each can hold what a caller sent.
_ACCESS_LOG = {
    "request": "$context.requestId",
    "time": "$context.requestTimeEpoch",
    "method": "$context.httpMethod",
    "status": "$context.status",
    "duration_ms": "$context.responseLatency",
    "gateway_error": "$context.error.responseType",
}
# The gateway's 413, for a request over 10 MB, cannot be reworded.
_REFUSALS = {
    "THROTTLED": errors.Busy("This tenant's limit of requests a second has been reached."),
    "INTEGRATION_TIMEOUT": errors.Unavailable("The call took longer than the gateway waits."),
    "DEFAULT_4XX": errors.BadInput(
        "The gateway refused the request.", "Check the address, the method and the headers."
    ),
    "DEFAULT_5XX": errors.Unavailable("The service did not answer the gateway."),
}


def rest_api(chalice_api: Json) -> Json:
    properties = chalice_api["Properties"]
    throttle = {"ThrottlingRateLimit": ref("RateLimit"), "ThrottlingBurstLimit": ref("BurstLimit")}
    return chalice_api | {
        # A trace records each address with its query, and so ids and search terms.
        "Metadata": waive("WS2002"),
        "Properties": properties
        | {
            "Name": ref("AWS::StackName"),
            # Without it, SAM adds a second stage, which has no throttle.
            "OpenApiVersion": "2.0",
            "DefinitionBody": _definition(properties["DefinitionBody"]),
            "MethodSettings": [{"ResourcePath": "/*", "HttpMethod": "*"} | throttle],
            "AccessLogSetting": {
                "DestinationArn": attribute("AccessLog"),
                "Format": json.dumps(_ACCESS_LOG),
            },
        },
    }


def _definition(swagger: Json) -> Json:
    """Chalice's own paths. Each passes every method on, so that a wrong one gets the app's 405."""
    return swagger | {
        "info": swagger["info"] | {"title": ref("AWS::StackName")},
        "paths": {
            path: {
                "x-amazon-apigateway-any-method": _essentials(path, next(iter(methods.values())))
            }
            for path, methods in swagger["paths"].items()
        },
        # Bodies then arrive as base64. As text, bad UTF-8 would be mended in silence, and the
        # escapes in a large body could take it past Lambda's 6 MB.
        "x-amazon-apigateway-binary-media-types": ["*/*"],
        "x-amazon-apigateway-gateway-responses": {
            kind: _refusal(error) for kind, error in _REFUSALS.items()
        },
    }


def _essentials(path: str, operation: Json) -> Json:
    """Without what a Lambda proxy ignores, which keeps the template small enough to send inline."""
    integration = operation["x-amazon-apigateway-integration"]
    names = re.findall(r"\{(\w+)", path)
    kept = ("type", "httpMethod", "uri")
    return {
        "parameters": [
            {"name": n, "in": "path", "required": True, "type": "string"} for n in names
        ],
        "responses": {},
        "x-amazon-apigateway-integration": {name: integration[name] for name in kept},
    }


def _refusal(error: errors.FactkeepError) -> Json:
    response = error_response(error)
    # The body is a constant, so any page may read it.
    headers = response.headers | {"Access-Control-Allow-Origin": "*"}
    return {
        "statusCode": response.status_code,
        "responseTemplates": {headers.pop("Content-Type"): response.body},
        "responseParameters": {f"gatewayresponse.header.{n}": f"'{v}'" for n, v in headers.items()},
    }


def domain() -> dict[str, Json]:
    name = resource(
        "ApiGateway::DomainName",
        DomainName=ref("DomainName"),
        RegionalCertificateArn=ref("Certificate"),
        EndpointConfiguration={"Types": ["REGIONAL"]},
        SecurityPolicy="TLS_1_2",
    )
    mapping = resource(
        "ApiGateway::BasePathMapping",
        DomainName=ref("Domain"),
        RestApiId=ref("RestAPI"),
        Stage=ref("RestAPI.Stage"),
    )
    record = resource(
        "Route53::RecordSet",
        HostedZoneId=ref("HostedZone"),
        Name=ref("DomainName"),
        Type="A",
        AliasTarget={
            "DNSName": attribute("Domain", "RegionalDomainName"),
            "HostedZoneId": attribute("Domain", "RegionalHostedZoneId"),
        },
    )
    return {
        "Domain": name | {"Condition": "HasDomain"},
        "DomainMapping": mapping | {"Condition": "HasDomain"},
        "DomainRecord": record | {"Condition": "HasHostedZone"},
    }


def domain_outputs(endpoint: Json) -> Json:
    return {
        "ConsoleURL": {"Value": when("HasDomain", sub("https://${DomainName}/"), endpoint)},
        "DomainTarget": {
            "Condition": "HasDomain",
            "Value": attribute("Domain", "RegionalDomainName"),
        },
    }
