scorch_module(views USES analysis elf LIBS lib::absl)
