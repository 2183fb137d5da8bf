# frozen_string_literal: true

# The entry that RUBYOPT loads into every Ruby process of a recording, before Bundler.
#
# It requires no gem, not even a default one, defines no constant but ImpactRecorder, and keeps to
# syntax that any Ruby which a test might start can read. If the extension does not load, the
# process runs untraced and leaves a note for `impact record` to show.
module ImpactRecorder
  class << self
    def boot
      folder = ENV.fetch("IMPACT_SHARDS", "")
      return if folder.empty? || const_defined?(:Native, false)

      load_extension
      require_relative "impact_recorder/session"
      Session.start
    rescue LoadError, StandardError => e
      leave_note(folder, e.message)
    end

    private

    def load_extension
      raise LoadError, "only CRuby can be recorded" unless RUBY_ENGINE == "ruby"
      raise LoadError, "no extension is built for this version" if extensions.none? { |path| loads?(path) }
    end

    # One that was built for another version of Ruby fails to link, or defines nothing.
    def loads?(path)
      require path
      const_defined?(:Native, false)
    rescue LoadError
      false
    end

    def extensions
      stem = File.join(__dir__, "impact_recorder", "native", RUBY_VERSION[/\d+\.\d+/], "libimpact_recorder")
      ["#{stem}.so", "#{stem}.bundle", ENV.fetch("IMPACT_EXTENSION", "")].select { |path| File.file?(path) }
    end

    def leave_note(folder, reason)
      File.write(File.join(folder, "#{Process.pid}.untraced"), "#{RUBY_ENGINE} #{RUBY_VERSION}: #{reason}")
    rescue SystemCallError
      nil
    end
  end
end

ImpactRecorder.boot
