#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| wend_tests::fuzz::check_backup(data));
