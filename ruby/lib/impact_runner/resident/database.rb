# frozen_string_literal: true

module ImpactRunner
  module Resident
    # What a boot has read from the database is an input like a file: each fork asks again, and compares.
    # A warm-up ends before it would write, since a fork would not repeat that, and the user's tests may be running.
    module Database
      READ = %r{\A(?:\s|\(|/\*.*?\*/)*(?:SELECT|SHOW|PRAGMA(?![^=]*=))\b}im
      SIDE_EFFECT = /\b(?:setval|nextval|set_config|\w*_lock\w*)\s*\(/i
      # Code in these holds on to its connection.
      BUSY = %r{/active_record/(?:connection_adapters|migration|tasks|schema)}

      # What is done to the driver's own connection is seen by nobody, and lost with it.
      module Raw
        def raw_connection(...)
          WarmUp.halt("it uses the database driver directly") unless caller_locations(1, 1).first.path.match?(BUSY)
          super
        end
      end

      # With `start` and `finish`, it hears of a statement before that runs.
      module Subscriber
        def self.start(_name, _id, payload) = Database.note(payload)

        def self.finish(_name, _id, _payload) = nil

        def self.publish_event(_event) = nil
      end

      @answers = {}

      class << self
        def install
          libraries = ImpactRecorder::Libraries
          libraries.on("ActiveRecord::Base", :save) do
            ::ActiveSupport::Notifications.subscribe("sql.active_record", Subscriber)
          end
          libraries.on("ActiveRecord::ConnectionAdapters::AbstractAdapter", :raw_connection) { |it| it.prepend(Raw) }
        end

        def note(payload)
          return if @asking || !WarmUp.warming?

          @connected = true
          WarmUp.halt("it uses a second database") unless main?(payload[:connection])
          return @answers[[payload[:sql], payload[:binds].to_a]] ||= nil if read?(payload[:sql].b)

          # Each new connection sets itself up under this name.
          WarmUp.halt("it writes to the database") unless payload[:name] == "SCHEMA"
        end

        # Closes the connections, or says why it cannot.
        def release
          return unless @connected
          return "it is in the middle of using the database" if caller_locations.any? { |it| BUSY.match?(it.path.to_s) }

          asking { @answers.each_key { |query| @answers[query] ||= ask(*query) } }
          disconnect
        end

        def unchanged?
          return true if @answers.empty?

          asking { @answers.all? { |query, answer| ask(*query) == answer } }.tap { disconnect if WarmUp.warming? }
        end

        private

        def read?(sql) = READ.match?(sql) && !SIDE_EFFECT.match?(sql)

        def main?(connection)
          config = connection&.pool&.then { |pool| pool.db_config if pool.respond_to?(:db_config) }
          !config.respond_to?(:database) || config.database == ::ActiveRecord::Base.connection_db_config.database
        end

        def asking
          @asking = true
          yield
        ensure
          @asking = false
        end

        def ask(sql, binds)
          ::ActiveRecord::Base.connection_pool.with_connection { |it| it.exec_query(sql, "SCHEMA", binds).rows }
        rescue StandardError => e
          [e.class]
        end

        def disconnect
          ::ActiveRecord::Base.connection_pool.disconnect!
          nil
        rescue StandardError => e
          "its connection does not close (#{e.class})"
        end
      end
    end
  end
end
