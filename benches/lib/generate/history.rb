# frozen_string_literal: true

require_relative "../git"

module Benches
  # Writes a new repository through `git fast-import`. Dates are fixed, so equal files give equal commit ids.
  class History
    FIRST_DATE = Time.utc(2024, 1, 1).to_i

    # Yields a history to add commits to, then checks out the last one.
    def self.write(folder)
      Git.run(folder, "init", "-q", "-b", "main")
      IO.popen(["git", "-C", folder, "fast-import", "--quiet"], "wb") { |stream| yield new(stream) }
      raise Error, "git fast-import failed in #{folder}" unless Process.last_status.success?

      Git.run(folder, "checkout", "-q", "-f", "main")
      # Files as new as the index must be hashed by every scan, until an index is written a second later.
      sleep 1
      Git.run(folder, "update-index", "-q", "--refresh", "--force-write-index")
    end

    def initialize(stream)
      @stream = stream
      @date = FIRST_DATE
    end

    def commit(message, files)
      @stream << "commit refs/heads/main\ncommitter generator <generator@example.invalid> #{@date += 3600} +0000\n"
      data(message)
      files.each do |path, text|
        @stream << "M 100644 inline #{path}\n"
        data(text)
      end
    end

    private

    def data(text) = @stream << "data #{text.bytesize}\n#{text}\n"
  end
end
