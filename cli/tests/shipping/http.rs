//! A real nginx, whose WebDAV module takes the PUTs.

use crate::relay::Relay;
use crate::servers::{free_port, wait_for_port};
use crate::support::{Project, Running, tools};
use crate::{MAP, any_store};

const TOKEN: &str = "t0ken-of-the-test";

const CONFIGURATION: &str = r#"
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off; root files; create_full_put_path on;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  server {
    listen 127.0.0.1:@PLAIN@;
    listen 127.0.0.1:@SECURE@ ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    if ($http_authorization != "Bearer @TOKEN@") { return 401 "you sent $http_authorization"; }
    location / { dav_methods PUT DELETE; }
    location /put-only/ { dav_methods PUT; }
    location /small/ { dav_methods PUT; client_max_body_size 100; }
    location /busy/ { return 503; }
    location /loop/ { return 302 $request_uri; }
    location ~ ^/renamed/(.*) { return 307 /maps/$1; }
    location ~ ^/moved/(.*) { return 302 http://127.0.0.1:@MIRROR@/maps/$1; }
  }
  server {
    listen 127.0.0.1:@MIRROR@;
    if ($http_authorization) { return 400; }
  }
}
"#;

const CERTIFY: &str = "cd ../nginx && openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 \
    -keyout key.pem -out certificate.pem -days 2 -subj /CN=127.0.0.1 \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";

struct Nginx {
    plain: u16,
    secure: u16,
    _process: Running,
}

impl Nginx {
    /// With a recorded shop that has its token.
    fn start() -> Option<(Project, Self)> {
        let program = tools::find("nginx")?;
        let mut project = Project::recorded_shop();
        project.set_env("IMPACT_REMOTE_TOKEN", TOKEN);
        let [plain, secure, mirror] = [(); 3].map(|()| free_port());
        let ports = [("@PLAIN@", plain), ("@SECURE@", secure), ("@MIRROR@", mirror)];
        let fill = |text: String, (name, port): &(&str, u16)| text.replace(name, &port.to_string());
        project.write("../nginx/nginx.conf", ports.iter().fold(CONFIGURATION.replace("@TOKEN@", TOKEN), fill));
        project.shell(CERTIFY).success();
        let prefix = project.path("../nginx/");
        let arguments = ["-p", &prefix.to_string_lossy(), "-c", "nginx.conf"];
        let process = project.start(&program.to_string_lossy(), &arguments);
        wait_for_port(mirror);
        Some((project, Self { plain, secure, _process: process }))
    }

    fn url(&self, folder: &str) -> String {
        format!("http://127.0.0.1:{}/{folder}", self.plain)
    }
}

#[test]
fn life_cycle() {
    let Some((mut project, nginx)) = Nginx::start() else { return };
    any_store::life_cycle(&mut project, &nginx.url("maps"));
    project.shell("ls ../nginx/files/maps | wc -l").success().prints("3");
}

#[test]
fn only_what_is_lacking_travels() {
    let Some((mut project, nginx)) = Nginx::start() else { return };
    crate::refreshed::only_what_is_lacking_travels(&mut project, &nginx.url("maps"));
}

#[test]
fn life_cycle_without_delete() {
    let Some((mut project, nginx)) = Nginx::start() else { return };
    any_store::life_cycle(&mut project, &nginx.url("put-only/"));
    project.shell("find ../nginx/files -name '*.map' ! -empty | wc -l").success().prints("1");
}

#[test]
fn pushes_at_once_all_survive() {
    let Some((project, nginx)) = Nginx::start() else { return };
    any_store::pushes_at_once_all_survive(&project, &nginx.url("maps"));
}

#[test]
fn a_map_whose_line_the_index_lost_is_still_found() {
    let Some((project, nginx)) = Nginx::start() else { return };
    let commit = project.head();
    project.map(&["push", &nginx.url("maps")]).success();
    project.commit_next_day();
    project.shell("rm -r tmp && : >../nginx/files/maps/index").success();
    project.map(&["pull", &nginx.url("maps")]).success().prints(&commit);
}

#[test]
fn harmed_transfers_change_nothing() {
    let Some((project, nginx)) = Nginx::start() else { return };
    let relay = Relay::to(nginx.plain);
    any_store::harmed_transfers_change_nothing(&project, &format!("http://127.0.0.1:{}/maps", relay.port), &relay);
}

#[test]
fn refusals_name_their_cure_and_no_credential() {
    let Some((mut project, nginx)) = Nginx::start() else { return };
    project.map(&["push", &nginx.url("small")]).refuses(3, "413").says("client_max_body_size");
    project.map(&["pull", &nginx.url("loop")]).refuses(3, "redirects without end");
    let busy = project.map(&["pull", &nginx.url("busy")]);
    assert_eq!(busy.refuses(3, "503").stderr.matches("trying again").count(), 2, "{busy}");

    project.set_env("IMPACT_REMOTE_TOKEN", "hunter2");
    let denied = project.map(&["pull", &nginx.url("maps?signature=hunter2").replace("://", "://dev:hunter2@")]);
    denied.refuses(3, "401").says("IMPACT_REMOTE_TOKEN");
    assert!(!denied.stderr.contains("hunter2") && !denied.stderr.contains("trying again"), "{denied}");
}

#[test]
fn the_token_follows_a_redirect_only_within_its_server_and_is_in_no_map() {
    let Some((project, nginx)) = Nginx::start() else { return };
    project.record(&[]).success();
    assert!(!project.export().0.to_string().contains(TOKEN));
    project.map(&["push", &nginx.url("renamed")]).success();
    // The mirror refuses any request that has credentials.
    project.map(&["pull", &nginx.url("moved"), "--map", "../pulled.bin"]).success();
    assert!(project.bytes("../pulled.bin") == project.bytes(MAP));
}

#[test]
fn a_download_over_the_size_limit_is_refused() {
    let Some((project, nginx)) = Nginx::start() else { return };
    project.map(&["push", &nginx.url("maps")]).success();
    project.write("impact.toml", "[remote]\nmax_megabytes = 1");
    project.shell("rm -r tmp && head -c 1000001 /dev/zero >\"$(ls ../nginx/files/maps/*.map)\"").success();
    project.map(&["pull", &nginx.url("maps")]).refuses(3, "size limit of 1 MB");
}

#[test]
fn https_needs_a_trusted_certificate_and_goes_through_its_proxy() {
    let Some((mut project, nginx)) = Nginx::start() else { return };
    let url = format!("https://127.0.0.1:{}/maps", nginx.secure);
    project.map(&["push", &url]).refuses(3, "cannot trust").says("SSL_CERT_FILE");
    project.set_env("SSL_CERT_FILE", project.path("README.md"));
    project.map(&["push", &url]).refuses(2, "holds no certificate");
    project.set_env("SSL_CERT_FILE", project.path("../nginx/certificate.pem"));
    project.map(&["push", &url]).success();

    let proxy = Relay::proxy_to(nginx.secure);
    project.set_env("HTTPS_PROXY", format!("http://127.0.0.1:{}", proxy.port));
    project.map(&["list", &nginx.url("maps")]).success();
    project.set_env("NO_PROXY", "127.0.0.1");
    project.map(&["list", &url]).success();
    assert_eq!(proxy.connections(), 0);
    project.set_env("NO_PROXY", "");
    project.map(&["pull", &url, "--map", "../pulled.bin"]).success();
    assert!(proxy.connections() > 0 && project.bytes("../pulled.bin") == project.bytes(MAP));

    project.set_env("HTTPS_PROXY", format!("socks5://dev:hunter2@127.0.0.1:{}", proxy.port));
    let refused = project.map(&["list", &url]);
    assert!(!refused.refuses(2, "HTTPS_PROXY is not").stderr.contains("hunter2"), "{refused}");
}

#[test]
fn a_terminal_sees_progress() {
    let Some((project, nginx)) = Nginx::start() else { return };
    project.impact_on_terminal(&["map", "push", &nginx.url("maps")]).prints("Uploading").prints("pushed the map");
    let pulled = project.impact_on_terminal(&["map", "pull", &nginx.url("maps"), "--map", "../pulled.bin"]);
    pulled.prints("Downloading").prints("pulled the map");
}
