//! A PostgreSQL server of a test's own, with the user `shop`, on a socket in a scratch folder.

use tempfile::TempDir;

use super::{Project, Running, quote, tools};

pub struct Postgres {
    _server: Running,
    _folder: TempDir,
    bin: String,
}

impl Postgres {
    /// Sets `PGHOST` for the project. None if the server or its gem is missing.
    pub fn start(project: &mut Project) -> Option<Self> {
        let server = tools::find("postgres").filter(|_| project.has_gem("pg"))?;
        let (bin, folder) = (quote(&server.with_file_name("").to_string_lossy()), tempfile::tempdir().unwrap());
        project.set_env("PGHOST", folder.path());
        // PostgreSQL refuses to run as root, and may be installed in root's home.
        let script = format!(
            r#"[ "$(id -u)" != 0 ] ||
              as='setpriv --reuid=nobody --securebits=+no_setuid_fixup --inh-caps=+dac_override --ambient-caps=+dac_override'
            $as {bin}initdb -N -A trust -U shop "$PGHOST/data"
            exec $as {bin}postgres -F -D "$PGHOST/data" -h '' -k "$PGHOST" -c shared_buffers=8MB"#
        );
        let server = project.start("bash", &["-ec", &script]);
        project.shell(&format!("until {bin}pg_isready -q; do sleep 0.1; done")).success();
        Some(Self { _server: server, _folder: folder, bin })
    }

    #[track_caller]
    pub fn ask(&self, project: &Project, sql: &str) -> String {
        let command = format!("{}psql -qAt -U shop -c {} postgres", self.bin, quote(sql));
        project.shell(&command).success().stdout.trim().to_owned()
    }
}
