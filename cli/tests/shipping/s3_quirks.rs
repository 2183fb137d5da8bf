//! What Amazon's S3 does and SeaweedFS does not, played by a small server on loopback.

use crate::support::{Project, Running};

/// An empty bucket with Object Lock, in a namespace of its own, that finds the first upload too slow.
const BUCKET: &str = r#"
require "digest"
require "socket"
server = TCPServer.new("127.0.0.1", 0)
File.write("../port.new", server.addr[1].to_s)
File.rename("../port.new", "../port")
error = ->(code) { [400, "<Error><Code>#{code}</Code><Message>Sorry &amp; all</Message></Error>"] }
uploads = 0
loop do
  client = server.accept
  request, *lines = client.gets("\r\n\r\n").split("\r\n")
  headers = lines.to_h { |line| line.split(": ", 2) }.transform_keys(&:downcase)
  body = client.read(headers["content-length"].to_i)
  status, answer =
    if !request.include?("%2Fcn-north-1%2Fs3%2F") then error["AuthorizationQueryParametersError"]
    elsif request.start_with?("GET") then [200, '<ListBucketResult xmlns="urn:other"><Name>maps</Name></ListBucketResult>']
    elsif headers["content-md5"] != Digest::MD5.base64digest(body) then error["InvalidRequest"]
    elsif (uploads += 1) == 1 then error["RequestTimeout"]
    else [200, ""].tap { File.binwrite("../stored", body) }
    end
  client.write("HTTP/1.1 #{status} X\r\nConnection: close\r\nContent-Length: #{answer.bytesize}\r\n\r\n#{answer}")
  client.close
end
"#;

fn shop_with_bucket() -> (Project, Running) {
    let mut project = Project::recorded_shop();
    let server = project.start("ruby", &["-e", BUCKET]);
    project.shell("until [ -e ../port ]; do sleep 0.02; done").success();
    project.set_env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", project.read("../port")));
    let keys = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hunter2"), ("AWS_SESSION_TOKEN", "hunter3")];
    keys.into_iter().for_each(|(name, value)| project.set_env(name, value));
    (project, server)
}

#[test]
fn an_upload_has_a_checksum_is_signed_for_its_region_and_is_tried_again_after_a_timeout() {
    let (mut project, _server) = shop_with_bucket();
    let refused = project.map(&["push", "s3://maps"]);
    refused.refuses(3, "AuthorizationQueryParametersError");
    assert!(!refused.stderr.contains("trying again"), "{refused}");

    project.set_env("AWS_REGION", "cn-north-1");
    let pushed = project.map(&["push", "s3://maps"]);
    pushed.success().says("(RequestTimeout); trying again").says("pushed the map");
    assert!(project.bytes("../stored").starts_with(b"IMPACTP1"));
    for finished in [refused, pushed] {
        assert!(!finished.stderr.contains("hunter") && !finished.stderr.contains("X-Amz"), "{finished}");
    }
}
