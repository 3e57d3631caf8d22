#pragma once

namespace scorch::elf {

// Makes every fetch from debuginfod fail, now and later. Safe in a signal handler.
void cancel_downloads();

}  // namespace scorch::elf
