# Without session tokens, a forged request from any pod can read the instance's credentials.
enforcement: hard
message: Set httpTokens to required (IMDSv2), or httpEndpoint to disabled.
expression: driver != "amazonec2" || fields.httpTokens == "required" || fields.httpEndpoint == "disabled"
