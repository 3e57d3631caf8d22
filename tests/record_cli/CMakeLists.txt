add_executable(subject subject.c)
target_compile_options(subject PRIVATE -O2 -g -fomit-frame-pointer)
target_link_options(subject PRIVATE -pthread)
scorch_warnings(subject)

scorch_test(record_cli LIBS scorch_load NEEDS scorch subject SERIAL)
foreach(sampler perf ptrace)
  scorch_test_again(record_cli ${sampler} "Targets.DelaySkips*" "Targets.SignalsResume*" "Targets.DurationEnds*"
                    "*.NamesABinaryThatDeletesItself*Current")
endforeach()
