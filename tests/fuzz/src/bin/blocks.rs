#![no_main]

// libFuzzer's panic hook aborts even on a panic that is caught, and the store catches those of sled.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |data: &[u8]| wend_tests::fuzz::check_blocks(data));
