//! Tells the library which compiler builds it, and joins `sql/[0-9]*.sql` into the install script
//! that cargo-pgrx reads out of the library.
//!
//! `scripts/stage.sh` joins the same files without cargo-pgrx.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let compiler = Command::new(env::var_os("RUSTC").expect("cargo sets it")).arg("-V").output()?;
    println!(
        "cargo::rustc-env=SEGID_COMPILER={}",
        String::from_utf8_lossy(&compiler.stdout).trim()
    );

    if cfg!(feature = "no-embedded-sql") {
        println!("cargo::rerun-if-changed=build.rs");
        return Ok(());
    }
    println!("cargo::rerun-if-changed=sql");

    let mut files = vec![];
    for entry in fs::read_dir("sql")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with(|c: char| c.is_ascii_digit()) && name.ends_with(".sql") {
            files.push(Path::new("sql").join(name));
        }
    }
    files.sort();
    let script = files.iter().map(fs::read_to_string).collect::<io::Result<String>>()?;

    let output = env::var_os("OUT_DIR").expect("cargo sets it");
    let code = format!("pgrx::extension_sql!({script:?}, name = \"install_script\");");
    fs::write(Path::new(&output).join("install_script.rs"), code)
}
