use irtool::unstable::random_module;
#[test]
fn random_programs_are_valid_and_print_stably() {
    for seed in 0..200 {
        let module = random_module(seed);
        module.verify().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let text = module.to_string();
        assert_eq!(
            irtool::text::parse(&text, "random.ir").unwrap().to_string(),
            text,
            "seed {seed}"
        );
    }
}
