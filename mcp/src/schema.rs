//! Keeps the tools' schemas to what every client's validator knows.

use rmcp::schemars::Schema;
use rmcp::schemars::transform::transform_subschemas;

/// Drops formats such as `uint`, of which the TypeScript SDK warns each time.
pub fn without_formats(schema: &mut Schema) {
    schema.remove("format");
    transform_subschemas(&mut without_formats, schema);
}
