"""CloudFormation's expressions."""

from typing import Any

Json = dict[str, Any]

NOTHING = {"Ref": "AWS::NoValue"}


def ref(name: str) -> Json:
    return {"Ref": name}


def attribute(resource: str, name: str = "Arn") -> Json:
    return {"Fn::GetAtt": [resource, name]}


def sub(text: str) -> Json:
    return {"Fn::Sub": text}


def when(condition: str, then: Any, otherwise: Any = NOTHING) -> Json:
    return {"Fn::If": [condition, then, otherwise]}


def differs(parameter: str, value: str = "") -> Json:
    return {"Fn::Not": [{"Fn::Equals": [ref(parameter), value]}]}


def resource(kind: str, **properties: Any) -> Json:
    return {"Type": f"AWS::{kind}", "Properties": properties}


def kept(definition: Json) -> Json:
    """A resource that outlives its stack."""
    return definition | {"DeletionPolicy": "Retain", "UpdateReplacePolicy": "Retain"}


def waive(*rules: str) -> Json:
    """Metadata that exempts one resource from rules of cfn-lint."""
    return {"cfn-lint": {"config": {"ignore_checks": list(rules)}}}


def policy(*statements: Json) -> Json:
    return {"Version": "2012-10-17", "Statement": list(statements)}


def trust(service: str) -> Json:
    principal = {"Service": f"{service}.amazonaws.com"}
    return policy({"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"})
