scorch_test(limits MODULE profile NEEDS scorch)
target_compile_definitions(limits_test PRIVATE SCORCH_SANITIZE="${SCORCH_SANITIZE}")
