//! SeaweedFS's S3 gateway, which checks signatures. It takes seconds to start, so one test has it all.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::any_store;
use crate::relay::Relay;
use crate::servers::{free_port, wait_until};
use crate::support::{Project, Running, tools};

const KEY: &str = "KEYOFTHETEST";
const SECRET: &str = "s3cret/of+the-test";

struct Seaweed {
    s3: u16,
    filer: u16,
    ports: Vec<u16>,
    _process: Running,
    _folder: Project,
}

impl Seaweed {
    fn start() -> Option<Self> {
        let program = tools::find("weed")?;
        let mut folder = Project::without_git();
        folder.set_env("HOME", folder.path(""));
        let identity = serde_json::json!({
            "name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]
        });
        folder.write("s3.json", serde_json::json!({"identities": [identity]}).to_string());
        let mut command = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -dir=. \
            -master.volumeSizeLimitMB=16 -master.electionTimeout=500ms -volume.minFreeSpace=1MiB -volume.max=32 \
            -filer -s3 -s3.config=s3.json -s3.port.iceberg=0"
            .to_owned();
        let mut ports = Vec::new();
        for service in ["s3", "filer", "master", "volume"] {
            let (port, grpc) = (free_port(), free_port());
            command += &format!(" -{service}.port={port} -{service}.port.grpc={grpc}");
            ports.extend([port, grpc]);
        }
        let process = folder.start(&program.to_string_lossy(), &command.split(' ').collect::<Vec<_>>());
        let server = Self { s3: ports[0], filer: ports[2], ports, _process: process, _folder: folder };
        wait_until("SeaweedFS stores a file", || server.store("first", "text"));
        wait_until("its gateway listens", || TcpStream::connect(("127.0.0.1", server.s3)).is_ok());
        Some(server)
    }

    /// Puts a file into the bucket `maps` behind the gateway's back.
    fn store(&self, key: &str, text: &str) -> bool {
        let request = format!("PUT /buckets/maps/{key} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        let mut status = [0; 12];
        let _ = TcpStream::connect(("127.0.0.1", self.filer))
            .and_then(|mut filer| filer.write_all(request.as_bytes()).and_then(|()| filer.read_exact(&mut status)));
        status == *b"HTTP/1.0 201"
    }
}

impl Drop for Seaweed {
    /// It makes its sockets in /tmp, whatever TMPDIR says.
    fn drop(&mut self) {
        for (service, ports) in ["s3", "filer", "master", "volume"].iter().zip(self.ports.chunks(2)) {
            for name in [format!("{service}-{}", ports[0]), format!("{service}-grpc-{}", ports[1])] {
                let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{name}.sock"));
            }
        }
    }
}

fn shop(port: u16) -> Project {
    let mut project = Project::recorded_shop();
    project.set_env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"));
    project.set_env("AWS_ACCESS_KEY_ID", KEY);
    project.set_env("AWS_SECRET_ACCESS_KEY", SECRET);
    project
}

#[test]
fn maps_travel_through_a_bucket() {
    let Some(server) = Seaweed::start() else { return };
    any_store::life_cycle(&mut shop(server.s3), "s3://maps/año fiscal/a+b");
    crate::refreshed::only_what_is_lacking_travels(&mut shop(server.s3), "s3://maps/lean");
    any_store::pushes_at_once_all_survive(&shop(server.s3), "s3://maps");
    let relay = Relay::to(server.s3);
    any_store::harmed_transfers_change_nothing(&shop(relay.port), "s3://maps/harmed", &relay);

    // More than a page of keys, all of which sort before any map.
    let mut project = shop(server.s3);
    assert!((0..1001).all(|number| server.store(&format!("crowded/-{number}"), "")));
    project.map(&["push", "s3://maps/crowded"]).success();
    assert_eq!(project.published("s3://maps/crowded"), [project.head()]);

    project.map(&["pull", "s3://absent"]).refuses(3, "NoSuchBucket");
    project.set_env("AWS_SECRET_ACCESS_KEY", "hunter2");
    let denied = project.map(&["pull", "s3://maps"]);
    denied.refuses(3, "SignatureDoesNotMatch").says("AWS_SECRET_ACCESS_KEY");
    assert!(!denied.stderr.contains("hunter2") && !denied.stderr.contains(KEY), "{denied}");
    project.set_env("AWS_SECRET_ACCESS_KEY", "");
    project.map(&["pull", "s3://maps"]).refuses(2, "only one of");
}
