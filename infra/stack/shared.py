"""What the tenants of one account and region share. No fact passes through it."""

from infra.stack.language import Json, attribute, kept, policy, ref, resource, sub, trust

NAME = "factkeep"
DESCRIPTION = "factkeep: the code that tenants' stacks run"
LOG_ROLE = "GatewayLogRole"


def shared_template(with_log_role: bool) -> Json:
    blocked = ("BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets")
    # No zip expires: a failed upgrade rolls back to the one before, however old.
    unfinished = {"Status": "Enabled", "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1}}
    in_the_clear = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [attribute("Code"), sub("${Code.Arn}/*")],
        "Condition": {"Bool": {"aws:SecureTransport": "false"}},
    }
    resources = {
        "Code": resource(
            "S3::Bucket",
            PublicAccessBlockConfiguration=dict.fromkeys(blocked, True),
            LifecycleConfiguration={"Rules": [unfinished]},
        ),
        "CodePolicy": resource(
            "S3::BucketPolicy", Bucket=ref("Code"), PolicyDocument=policy(in_the_clear)
        ),
    }
    if with_log_role:
        # API Gateway has one such role for a whole region, and other APIs may come to rely on it.
        managed = "iam::aws:policy/service-role/AmazonAPIGatewayPushToCloudWatchLogs"
        log_role = resource(
            "IAM::Role",
            AssumeRolePolicyDocument=trust("apigateway"),
            ManagedPolicyArns=[sub("arn:${AWS::Partition}:" + managed)],
        )
        setting = resource("ApiGateway::Account", CloudWatchRoleArn=attribute(LOG_ROLE))
        resources |= {LOG_ROLE: kept(log_role), "GatewayAccount": kept(setting)}
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": DESCRIPTION,
        "Resources": resources,
        "Outputs": {"CodeBucket": {"Value": ref("Code")}},
    }
