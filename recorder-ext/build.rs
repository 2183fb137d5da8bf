fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Passes on Ruby's linker flags, so that its symbols are left to the process that loads us.
    rb_sys_env::activate()?;
    Ok(())
}
